import matplotlib.pyplot as plt

from banditarium.figures import Picture


def test_show_hands_the_picture_itself_to_pyplot(monkeypatch):
    shown = []
    monkeypatch.setattr(plt, "show", lambda: shown.append(plt.gcf()))
    picture = Picture(3, 2)
    for _ in range(2):  # Also once its window has been closed.
        picture.show()
        plt.close("all")
    assert shown == [picture, picture]
    assert picture.get_size_inches().tolist() == [3, 2]
