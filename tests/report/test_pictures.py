"""The reports in a browser, and the pictures that are drawn without one."""

import json
import re
import shutil
import subprocess

import mujoco
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from typer.testing import CliRunner

import unmodeled
from unmodeled._cli.main import app
from unmodeled._logs.log import Channel
from unmodeled._planning.chance.ensemble import Expectation
from unmodeled._planning.chance.objective import Aim
from unmodeled._planning.goals.goal import parse_condition
from unmodeled._report.camera import Camera
from unmodeled._report.clips import Clip
from unmodeled._report.meshes import triangles
from unmodeled._report.result_plots import inputs_figure

FLAGS = ["--disable-background-networking", "--disable-component-update"]


def replay_data(page):
    text = page.read_text(encoding="utf-8")
    return json.loads(re.search(r'id="replay-data"[^>]*>(.*?)</script>', text)[1])


def test_both_reports_open_offline_and_their_replays_scrub(spring, gust):
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no Chromium on PATH")
    with sync_playwright() as playwright:
        flags = [*FLAGS, "--enable-unsafe-swiftshader"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page = browser.new_context(offline=True, viewport={"width": 380, "height": 700}).new_page()
        faults = []
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("pageerror", faults.append)
        page.on("requestfailed", faults.append)
        for report in (spring / "model/report.html", gust / "run/report.html"):
            assert report.stat().st_size < 10e6
            page.goto(report.as_uri(), timeout=90_000)
            drawn = "document.getElementById('replay-view').data[1].x"
            before = page.evaluate(drawn)
            page.fill("#replay-frame", page.get_attribute("#replay-frame", "max"))
            assert np.abs(np.subtract(page.evaluate(drawn), before)).max() > 0.05
            assert page.title().endswith("unmodeled")
            assert page.evaluate("document.documentElement.scrollWidth") <= 380
        assert "</script><b>to see" in page.inner_text("#replay-caption")
        assert not faults


def test_the_replay_of_a_log_follows_its_measurements(spring):
    clip = replay_data(spring / "model/report.html")["clips"][0]
    assert clip["title"] == "<i>0.csv"
    assert clip["frames"][-1]["poses"][0][:2] == pytest.approx([-0.3, 0.2], abs=1e-3)
    assert "Spring.clock in &lt;i&gt;0.csv" in (spring / "model/report.html").read_text("utf-8")


def test_ghosts_stay_where_the_model_thought_that_things_would(gust):
    """The bare scene has no wind, so its dominoes stand still while a real one is blown over."""
    (clip,) = replay_data(gust / "run/report.html")["clips"]
    first, last = (np.array(clip["frames"][at]["poses"]) for at in (0, -1))
    body, ghost = clip["frames"][-1]["ghosts"][0]
    assert ghost[2] == pytest.approx(first[clip["bodies"].index(body), 2], abs=0.005)
    assert last[:2, 2].min() < first[:2, 2].min() - 0.02


def test_a_run_is_filmed(gust):
    with Image.open(gust / "run.gif") as film:
        assert film.n_frames > 20


@pytest.mark.skipif(not shutil.which("ffprobe"), reason="an MP4 needs ffmpeg")
def test_a_run_is_filmed_as_mp4(tmp_path):
    unmodeled.run("pusher", agent="direct", video=(film := tmp_path / "run.mp4"))
    asked = ["ffprobe", "-show_entries", "stream=width,nb_frames", "-of", "csv=p=0", film]
    width, frames = map(int, subprocess.check_output(asked, text=True).split(","))
    assert width == 760 and frames > 100


def test_a_video_that_cannot_be_made_is_refused_before_the_run(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "old.gif").write_text("mine")
    for name, why in (("a.mp4", "needs ffmpeg"), ("a.avi", "neither"), ("old.gif", "--force")):
        with pytest.raises(unmodeled.InputError, match=why):
            unmodeled.run("pusher", video=tmp_path / name)


def test_the_camera_shows_what_is_in_front():
    model = mujoco.MjModel.from_xml_string(
        """<mujoco><worldbody><geom type="plane" size="9 9 1" rgba="0 1 0 1"/>
        <body><freejoint/><geom size="0.1" rgba="1 0 0 1"/></body></worldbody></mujoco>"""
    )
    above, below = (np.array([0, 0, z, 1, 0, 0, 0.0]) for z in (0.1, -0.11))
    camera = Camera([Clip("", model, np.zeros(1), above[None], np.zeros((0, 1, 7)))], (40, 30))
    assert [camera.picture(qpos)[15, 20].argmax() for qpos in (above, below)] == [0, 1]


@pytest.mark.parametrize(
    ("geom", "volume"),
    [
        ('type="box" size="1 2 3"', 48),
        ('type="cylinder" size="1 2"', 4 * np.pi),
        ('type="capsule" size="1 2"', 16 / 3 * np.pi),
        ('type="ellipsoid" size="1 2 3"', 8 * np.pi),
    ],
)
def test_triangles_face_outwards_and_enclose_the_shape(geom, volume):
    model = mujoco.MjModel.from_xml_string(
        f"<mujoco><worldbody><geom {geom}/></worldbody></mujoco>"
    )
    points, faces = triangles(model, 0, 1)
    assert np.linalg.det(points[faces]).sum() / 6 == pytest.approx(volume, rel=0.12)


def test_an_effect_map_gives_half_a_swing_from_every_start(spring):
    model, over = unmodeled.load(spring / "model"), {"puck.x": (-0.2, 0.2), "puck.y": (0, 0.5)}
    made = model.effects(spring / "<i>0.csv", over=over)
    for name in over:
        assert np.median(made.changes[name], 1) == pytest.approx(-2 * made.starts[name], abs=0.02)
        assert (made.changes[name].std(axis=1) > 0).all()
    assert ["puck.y" in warning for warning in made.warnings] == [True]
    assert made._repr_png_().startswith(b"\x89PNG")
    assert "<script" not in model._repr_html_()
    with pytest.raises(unmodeled.InputError, match=r"puck\.z"):
        model.effects(spring / "<i>0.csv", over={"puck.z": (0, 1)})


def test_a_plans_plot_marks_the_goal_and_what_is_out_of_bounds():
    channels = {name: Channel(name, "reading") for name in "abc"}
    time = np.linspace(0, 1, 11)
    course = Expectation(time, tuple(channels.values()), np.tile(time, (3, 3, 1)))
    goal, keep = parse_condition("abs(a - 1.5) < 0.1"), parse_condition("b < a + 0.5")
    aim = Aim(goal, keep, {name: channels[name] for name in "ab"}, np.zeros(2))
    _, a, b, c = inputs_figure(time, {"u": time}, course, "", aim).axes
    (green,) = a.collections[-1].get_paths()
    assert green.get_extents().intervaly == pytest.approx((1.4, 1.6), abs=0.01)
    (orange,) = b.collections[-1].get_paths()
    points = [(0.2, 0.6), (0.2, 0.8), (0.9, 1.3), (0.9, 1.5)]
    assert orange.contains_points(points).tolist() == [False, True, False, True]
    assert len(c.collections) == 1


def test_commands_save_plots_and_keep_what_is_there(spring, tmp_path):
    given, plot = [str(spring / "model"), str(spring / "<i>1.csv")], tmp_path / "plot.png"
    predict = ["predict", *given, "--out", str(tmp_path / "out"), "--plot", str(plot)]
    assert CliRunner().invoke(app, predict).exit_code == 0
    first, effects = plot.read_bytes(), ["effects", *given, "--over", "puck.x=0:0.2"]
    assert CliRunner().invoke(app, [*effects, "--plot", str(plot)]).exit_code != 0
    assert plot.read_bytes() == first
    assert CliRunner().invoke(app, [*effects, "--plot", str(plot), "--force"]).exit_code == 0
    assert plot.read_bytes() != first
