import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import gymnasium as gym
import numpy as np
import pytest
from scipy.integrate import quad

from banditarium.envs.problems import catalogue, datasets
from banditarium.envs.problems.cosmology import distance_moduli
from banditarium.errors import DataError, SettingError

ROWS = [[0.1, 38.3, 0.2], [0.25, 40.5, 0.15], [0.5, 42.25, 0.3], [1.5, 45.0, 0.25]]


def table(separator, decimal="."):
    return "".join(separator.join(map(str, row)).replace(".", decimal) + "\n" for row in ROWS)


def filled(line, count=4):
    """A line for each of the first rows, or the last if the count is negative."""
    rows = ROWS[:count] if count > 0 else ROWS[count:]
    return "".join(line.format(z=z, mu=mu, e=e) + "\n" for z, mu, e in rows)


def test_the_three_reference_values(real_data):
    real_data("davis2007.txt")
    env = gym.make("SupernovaBandit-v0", data="davis2007").unwrapped
    env.reset(seed=0)
    points = [65.818, 0.32597, 0.84637], [70, 0.3, 0.7], [80, 1, 1]
    values = [env.problem.evaluate(x) for x in points]
    assert values == pytest.approx([0.0720842, -0.2367124, -4.2617242], abs=1e-7)
    assert env.problem.maximum == pytest.approx(0.0720842, abs=1e-7)
    assert env.task.cost([-1, -1]) == pytest.approx(50 * 100 / 192e6)


@pytest.mark.parametrize(("matter", "dark"), [(0.3, 0.7), (0.1, 0.2), (1.0, 1.0), (0.0, 1.0)])
def test_distances_match_adaptive_quadrature(matter, dark):
    k, z = 1 - matter - dark, np.array([0.02, 0.9, 1.7])

    def distance(redshift):
        d = quad(lambda u: (matter * u**3 + k * u**2 + dark) ** -0.5, 1, 1 + redshift)[0]
        return d if abs(k) < 1e-12 else (np.sinh(np.sqrt(k + 0j) * d) / np.sqrt(k + 0j)).real

    expected = 5 * np.log10(299_792.458 / 70 * (1 + z) * np.vectorize(distance)(z)) + 25
    assert distance_moduli(np.array([70, matter, dark]), z, 10**5) == pytest.approx(
        expected, abs=1e-8
    )
    assert distance_moduli(np.array([70, matter, dark]), z, 100) == pytest.approx(
        expected, abs=1e-3
    )


def test_the_default_is_labelled_simulated_and_peaks_near_its_truth():
    env = gym.make("SupernovaBandit-v0").unwrapped
    env.reset(seed=0)
    assert "simulated" in env.catalogue.label
    assert 0 < env.problem.maximum - env.problem.evaluate([70, 0.3, 0.7]) < 0.03


def test_an_array_in_any_order_and_a_path_give_the_same_problem(tmp_path):
    (tmp_path / "mine.txt").write_text(table(" "))
    infos = []
    for data in (ROWS, ROWS[::-1], tmp_path / "mine.txt"):
        env = gym.make("SupernovaBandit-v0", data=data)
        env.reset(seed=0)
        infos.append(env.step([0, 0, 0, 0, -1])[4]["true_value"])
    assert len(set(infos)) == 1


@pytest.mark.parametrize(
    "text",
    [
        table(","),
        table(", "),
        table("\t"),
        table(";"),
        table(";", ","),
        table(" ", ","),
        "\ufeff" + table(",").replace("\n", "\r\n"),
        "Our supernovae, 2026\n\nz,mu,error\n" + table(",") + ",,\n\n",
        "# 4 supernovae, release 2\n" + table(" ") + "# end\n",
        "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in ROWS),
        "#0.3 41 0.1\n" + table(" "),
        ",name,z,mu,mu_err\n" + "".join(f"7,SN 1a,{z},{mu},{e}\n" for z, mu, e in ROWS),
        "Sigma;Redshift;Modulus\n" + "".join(f"{e};{z};{mu}\n" for z, mu, e in ROWS),
        "z,z_err,mu,mu_err\n" + filled("{z},0.001,{mu},{e}"),
        "dz zHD x1 x1ERR MU MUERR\n" + filled("0.001 {z} 1 0.5 {mu} {e}"),
        "z,sigma_z,dm,error (mag)\n" + filled("{z},0.001,{mu},{e}"),
        "note,z,mu,mu_err\n" + filled("a; b,{z},{mu},{e}", 2) + filled("c,{z},{mu},{e}", -2),
        "note,z,mu,mu_err\n" + filled('"a, b",{z},{mu},{e}', 2) + filled("c,{z},{mu},{e}", -2),
        "z,mu,mu_err,note\n" + filled('{z},{mu},{e},"two\nlines"'),
        "# error, distance modulus, redshift\n" + filled("{e} \t{mu}  {z}"),
        "Redshift, distance modulus and error of our sample\n" + table(" "),
        *(f"{name},mu,z\n" + filled("{e},{mu},{z}") for name in ("dm", "sd", "unc")),
        "z,mu,unc,sigma_int\n" + filled("{z},{mu},{e},0.1"),
        "z,mu,mu_sd,x1_err\n" + filled("{z},{mu},{e},0.9"),
        "# Columns: mu_err mu z\n" + filled("{e} {mu} {z}"),
        "Distance modulus against redshift\n" + table(" "),
        "mu vs z\n" + table(" "),
        "Distance modulus, redshift\n" + table(","),
        "Supernovae of 1998, 1999, 2000 and 2001\nz,mu,err\n" + table(","),
        "Riess,1998,2004,2007\nz,mu,err\n" + table(","),
        "# errors from Davis, modulus from MLCS, redshift from host\nz,mu,err\n" + table(","),
        "sigma,mu,z\n" + filled("{e},{mu},{z},"),
        filled('"{z}","{mu}","{e}"').replace(".", ","),
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    (tmp_path / "sn.csv").write_bytes(text.encode())
    assert catalogue.read(tmp_path / "sn.csv").tolist() == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table(" ") + "0.3 41\n", "line 5: expected three numbers"),
        ("0.3 4l.2 0.1\n" + table(" "), "line 1: expected three numbers"),
        ("#VALUE!,41,0.1\n" + table(","), "line 1: expected three numbers"),
        (table(" ") + "0.3 nan 0.1\n", "line 5"),
        (table(" ") + "0.3 41 0\n", "line 5: the error must"),
        (table(" ") + "41 0.3 0.1\n", "line 5: the redshift must"),
        ("z,z_err,mu,dm\n" + filled("{z},0.001,{mu},{e}"), "line 1: expected a header"),
        ("z,mu,dm,pecvel_err\n" + filled("{z},{mu},{e},0.5"), "line 1: expected a header"),
        ("z,mu,weight\n" + table(","), "line 1: expected a header"),
        (
            "# errors from Davis, distance modulus from MLCS, redshift from host\n" + table(","),
            "line 1: this may or may not put the error first",
        ),
        ("# 1 mu_err\n# 2 mu\n# 3 z\n" + filled("{e} {mu} {z}"), "line 1: this may or may not"),
        ("z,mu,z_err\n" + table(","), "line 1: expected a header"),
        ("name,z,mu,mu_err\nSN 1a,,,\n" + filled("b,{z},{mu},{e}"), "line 2: expected three"),
        ("name,z,mu,mu_err\n" + filled("b,{z},{mu},{e}") + "c,d,0.3,41,0.1", "line 6: expected"),
        ("sigma,mu,z,note\n" + filled("{e},{mu},{z}"), "line 2: expected three numbers"),
        ("0.3;41;0.1\n" + table(","), "line 1: expected three numbers"),
        ("z,mu,mu_err,note\n" + 2 * filled('{z},{mu},{e},"'), "line 2: a quote that opens here"),
        ("z mu error\n", "must hold 4 to"),
        (table(" ").encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_malformed_table_names_its_fault(tmp_path, content, message):
    (tmp_path / "sn.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(DataError, match=message):
        gym.make("SupernovaBandit-v0", data=tmp_path / "sn.txt")


@pytest.mark.parametrize(
    "top", ["\n0.3,n/a,n/a\n", "\n1,NA,NA\n", "\nNA,NA,NA\n", "z,mu,mu_err\n-,mag,mag\n"]
)
def test_a_line_that_may_be_a_row_is_not_skipped_silently(tmp_path, top):
    (tmp_path / "sn.csv").write_text(top + table(","))
    with pytest.warns(UserWarning, match="line 2 is skipped"):
        assert catalogue.read(tmp_path / "sn.csv").tolist() == ROWS


def test_a_tilde_is_the_home_folder(home, monkeypatch):
    (home / "davis2007.txt").write_text(table(" "))
    monkeypatch.setenv("BANDITARIUM_DATA", "~")
    monkeypatch.setattr("pooch.retrieve", lambda *_: pytest.fail("it went to download"))
    for data in ("~/davis2007.txt", "davis2007"):
        assert gym.make("SupernovaBandit-v0", data=data).unwrapped.catalogue.rows.tolist() == ROWS


def test_other_bad_data(tmp_path):
    with pytest.raises(DataError, match="cannot read"):
        gym.make("SupernovaBandit-v0", data=tmp_path / "absent.txt")
    with pytest.raises(SettingError, match=r"\(n, 3\)"):
        gym.make("SupernovaBandit-v0", data=np.ones((5, 2)))


def test_a_download_is_verified_and_cached(tmp_path, monkeypatch):
    (tmp_path / "served").write_text(table(" "))
    digest = hashlib.sha256((tmp_path / "served").read_bytes()).hexdigest()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/served"
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("BANDITARIUM_DATA", raising=False)
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    try:
        monkeypatch.setitem(datasets.PUBLISHED, "davis2007.txt", datasets.Published(url, "0" * 64))
        with pytest.raises(DataError, match=r"(?s)SHA256.*BANDITARIUM_DATA"):
            catalogue.load_catalogue("davis2007")
        monkeypatch.setitem(datasets.PUBLISHED, "davis2007.txt", datasets.Published(url, digest))
        assert catalogue.load_catalogue("davis2007").rows.tolist() == ROWS
    finally:
        server.shutdown()
        server.server_close()
    assert catalogue.load_catalogue("davis2007").rows.tolist() == ROWS


@pytest.mark.parametrize("name", datasets.PUBLISHED)
def test_the_pinned_hashes_are_those_of_the_real_files(real_data, name):
    assert (
        hashlib.sha256(real_data(name).read_bytes()).hexdigest() == datasets.PUBLISHED[name].sha256
    )
