"""An environment's `render_mode`, carried out."""

import pkgutil
from typing import Any

from banditarium.envs.rendering.text import as_text
from banditarium.envs.rendering.trace import Trace
from banditarium.notebook import is_notebook


class Viewer:
    """Follows one episode after another. `scene` names a Scene class, as "module:Class"."""

    def __init__(self, mode: str, scene: str) -> None:
        self.mode, self._scene_name = mode, scene
        self._scene: Any = None
        self._window: Any = None

    def begin(self, trace: Trace) -> None:
        self.trace, self._scene = trace, None

    def render(self, env: Any) -> Any:
        if self.mode == "ansi":
            return as_text(env.task, self.trace)
        if self._scene is None:
            self._scene = pkgutil.resolve_name(f"{__package__}.{self._scene_name}")(env)
        frame = self._scene.frame(self.trace)
        if self.mode == "rgb_array":
            return frame
        self._window = self._window or (_Cell() if is_notebook() else _Window(frame))
        self._window.show(frame, 1 / env.metadata["render_fps"])
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
        self._scene = self._window = None

    def __getstate__(self) -> dict[str, Any]:
        """A copy of an environment draws its own picture."""
        return vars(self) | {"_scene": None, "_window": None}


class _Window:
    def __init__(self, frame: Any) -> None:
        import matplotlib.pyplot as plt

        self._figure = plt.figure(figsize=(frame.shape[1] / 100, frame.shape[0] / 100))
        ax = self._figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
        self._image = ax.imshow(frame)
        self._is_on_screen = self._figure.canvas.required_interactive_framework is not None
        if self._is_on_screen:
            self._figure.show()

    def show(self, frame: Any, seconds: float) -> None:
        self._image.set_data(frame)
        if self._is_on_screen:
            self._figure.canvas.draw_idle()
            self._figure.canvas.start_event_loop(seconds)

    def close(self) -> None:
        import matplotlib.pyplot as plt

        plt.close(self._figure)


class _Cell:
    """A notebook's output, replaced in place."""

    def __init__(self) -> None:
        self._output = pkgutil.resolve_name("IPython.display:display")("", display_id=True)

    def show(self, frame: Any, seconds: float) -> None:
        from PIL import Image

        self._output.update(Image.fromarray(frame))

    def close(self) -> None:
        pass
