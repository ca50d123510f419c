"""Delimited text as people save it."""

import contextlib
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unmodeled._errors import InputError
from unmodeled._logs.options import ReadingOptions
from unmodeled._logs.read import read_logs
from unmodeled._logs.write import csv_text

quick = settings(derandomize=True, max_examples=120, deadline=None, database=None)

CLEAN = "time,puck.x [mm],air (°C)\n0,1250.5,20\n0.5,,-1.5\n"
SAVED = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "pipes": CLEAN.replace(",", " | "),
    "trailing separators": CLEAN.replace("\n", ",\n") + ",,,\n",
    "decimal commas": "sep=;\ntime;puck.x [mm];air (°C)\n0;1.250,5;20\n0,5;;-1,5\n",
    "quoted commas": 'time,puck.x [mm],air (°C)\n0,"1250,5",20\n"0,5",,"-1,5"\n',
    "thousands": CLEAN.replace("1250.5", '"1,250.5"').replace("-", "−"),
    "spaces": "# time puck.x [mm] air (°C)\n  0   1250.5  20\n0.5  nan  -1.5\n",
    "titles": "Run 3, fast\nTime,12:30\n\n# time in seconds\n" + CLEAN,
    "comments": CLEAN.replace("0.5,,", '# a 2" gap\n\n0.5,,'),
    "units row": "time,puck.x,air\nms,[mm],°C\n0,1250.5,20\n500,,-1.5\n",
    "units in cells": "time,puck.x,air\n0 s,1250.5 mm,20°C\n0.5 s,,-1.5°C\n",
    "index": ",time,puck.x [mm],air (°C)\n0,0,1250.5,20\n1,0.5,N/A,-1.5\n",
    "named index": "Frame,time,puck.x [mm],air (°C)\n7,0,1250.5,20\n8,0.5,#N/A,-1.5\n",
    "text column": 'note,time,puck.x [mm],air (°C)\n"a,\nb",0,1250.5,20\nok,0.5,-,-1.5\n',
    "totals": CLEAN + "Total,1250.5,18.5\nSaved by the rig\n",
    "full-width brackets": CLEAN.replace("(°C)", "（°C）"),
    "split row": CLEAN.replace("0,1250.5,20", "0,1250.5,\n0,,20"),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_form_gives_the_same_log(read, name):
    (log,) = read(SAVED[name]).logs
    assert [(c.name, c.unit) for c in log.channels] == [("puck.x", "m"), ("air", "°C")]
    np.testing.assert_allclose(log.time, [0, 0.5])
    np.testing.assert_allclose(log.values, [[1.2505, 20], [np.nan, -1.5]])


@pytest.mark.parametrize(
    ("first", "second", "origin"),
    [
        ("2025-03-14T09:26:53Z", "2025-03-14T10:26:54.5+01:00", 1741944413),
        ("2025-03-14 09:26:53", "2025-03-14 09:26:54.500000000", 1741944413),
        ("14.03.2025 09:26:53", "14.03.2025 09:26:54,5", 1741944413),
        ("3/14/2025 9:26:53 AM", "3/14/2025 9:26:54.5 AM", 1741944413),
        ("14 Mar 2025 09:26:53", "14 Mar 2025 09:26:54.5", 1741944413),
        ("00:59:59", "01:00:00.5", 3599),
    ],
)
def test_dates_and_clocks(read, first, second, origin):
    (log,) = read(f"Timestamp;a\n{first};1\n{second};2\n").logs
    assert log.time.tolist() == [origin, origin + 1.5]


@pytest.mark.parametrize("ticks", [1, 10**3, 10**6, 10**9])
def test_an_epoch_clock_shows_its_unit(read, ticks):
    (log,) = read(f"t,a\n{1741944413 * ticks},1\n{1741944415 * ticks},2\n", scene=None).logs
    assert log.time == pytest.approx([1741944413, 1741944415], abs=1e-5)


@pytest.mark.parametrize("rate", [120, 29.97])
def test_a_frame_is_more_exact_than_a_rounded_time(read, rate):
    frames = [*range(40), *range(45, 900)]
    rows = "".join(f"{i},{i / rate:.3f},1\n" for i in frames)
    (log,) = read(f"Frame,time,a\n{rows}", scene=None).logs
    assert [c.name for c in log.channels] == ["a"]
    assert log.time == pytest.approx(np.array(frames) / rate, abs=1e-6)


@pytest.mark.parametrize(
    ("saved", "ending"),
    [
        (str, ""),
        (lambda text: text.replace(",", ";").replace(".5", ",5"), "\nTotal;1;2;3\n"),
        (lambda text: text.replace("\n", "\r\n"), "40000,1"),
        (lambda text: text.replace("\n20000,", "\n# halfway\n\n20000,"), ""),
    ],
)
def test_a_long_file_reads_as_a_short_one_does(read, saved, ending):
    rows = "".join(f"{i},{i}.5,{i if i % 7 else ''},a remark\n" for i in range(40_000))
    text = saved(f"A title\ntime,a (°C),b,note\n{rows}") + ending
    (log,) = read(text, scene=None).logs
    count = np.arange(40_000)
    np.testing.assert_array_equal(log.values.T, [count + 0.5, np.where(count % 7, count, np.nan)])
    with pytest.raises(InputError, match="line 10003, column 'time': time runs backwards"):
        read(text.replace("\n10000", "\n9990"), scene=None)


@pytest.mark.parametrize("name", ["=1+1", "+a", "-a", "@a", "a;=b"])
def test_a_name_never_becomes_a_formula(read, name):
    text = csv_text(np.arange(2.0), {name: np.ones(2)})
    assert not re.search(r"[,;][=+\-@]", text)
    assert read(text, scene=None).channels[0].name == name


@pytest.mark.parametrize(
    ("header", "channel", "seconds"),
    [
        ("timestamp_ms", "time", 2.0),
        ("TimeUS", "time", 2e-3),
        ("stamp nsec", "t", 2e-6),
        ("timestamp_ms", "time [min]", 120_000),
        ("items", "time", 2000),
        ("STATUS", "time", 2000),
    ],
)
def test_a_renamed_clock_keeps_the_unit_in_its_name(read, header, channel, seconds):
    (log,) = read(f"{header},a\n0,1\n2000,2\n", columns={header: channel}).logs
    assert log.time[-1] == pytest.approx(seconds)


def test_capital_t_beside_time_is_a_reading(read):
    assert [c.name for c in read("time,T,timestamp\n0,20,5\n").channels] == ["T"]


def test_switches_are_numbers(read):
    assert read("t,a\n0,TRUE\n1,off\n").logs[0].values.tolist() == [[1], [0]]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "is empty"),
        ("time,a\n", "no rows"),
        ("0,1\n1,2\n", "no header"),
        ("secs,a\n0,1\n", "--column 'secs=time'"),
        ("time (m),a\n0,1\n", "not a unit of time"),
        ("Title\n\ntime,a\n0,1\n2,1\n1,1\n", "line 6, column 'time': time runs backwards"),
        ("t,a\n45730,1\n45730.001,2\n", "time=day"),
        ("t,a\n0,1\n10000000,2\n20000000,2\n", "time=ns"),
        ("t,a (°C)\n0,1\n".encode() + b"# caf\xe9\n", "mixes encodings"),
        ("time (s), a (%), b (%)\n,1,2\n1,2,3\n", "the row has no time"),
        ("time,a\n0,1\n0,2\n", "line 3: the time is the same as on line 2"),
        ("time,a\n,1\n1,2\n", "line 2, column 'time': the row has no time"),
        ("time,a\n#DIV/0!,1\n1,2\n2,3\n", "line 2, column 'time': '#DIV/0!'"),
        ("time,a\n0,1\n1,2\nsoon,3\n", "line 4, column 'time': 'soon'"),
        ("t,a\n01/02/2025 23:59:59,1\n02/02/2025 00:00:01,1\n", "day or the month"),
        ("time,a,b\n0,1,2\n1,1\n2,1,2", "line 3: the row has 2 cells and the header has 3"),
        ("time,a\n0,1,5\n", "decimal commas"),
        ("time,a\n0,1\n1,oops\n", "line 3, column 'a': 'oops' is not a number"),
        ("time,puck.x\n0,left\n", "'left' is not a number"),
        ("time,a\n0,-inf\n", "not finite"),
        ("time\ta\n0\t1,234\n", "could be 1234 or 1.234"),
        ('time,a,note\n0,1,"open\n1,2,x\n', "line 2: a quote is never closed"),
        ("time,a,A\n0,1,1\n", "same channel"),
        ("time,imu.x,imu[0]\n0,1,1\n", "same channel"),
        ("time,Time\n0,0\n", "same channel"),
        (b"PK\x03\x04...", "workbook"),
        (b"\x89MCAP0\r\n", "ROS recording"),
        (bytes(range(256)), "binary"),
    ],
)
def test_bad_files_are_refused_with_the_cause(read, text, said):
    with pytest.raises(InputError, match=r"0\.csv") as error:
        read(text)
    assert said in str(error.value)


@pytest.mark.parametrize(("name", "said"), [("absent.csv", "does not exist"), ("", "is a folder")])
def test_paths_that_are_not_files(tmp_path, name, said):
    with pytest.raises(InputError, match=said):
        read_logs([tmp_path / name], None, ReadingOptions())


@quick
@given(st.lists(st.floats(allow_infinity=False), min_size=1, max_size=6), st.floats(0, 2e9))
def test_written_logs_read_back_exactly(read, values, origin):
    time, name = origin + 0.001 * np.arange(len(values)), 'a, "b"; c'
    (log,) = read(csv_text(time, {name: np.array(values)}), scene=None).logs
    assert log.channels[0].name == name
    np.testing.assert_array_equal(log.time, time)
    np.testing.assert_array_equal(log.values[:, 0], values)


@quick
@given(
    st.sampled_from([text for text in SAVED.values() if isinstance(text, str)]),
    st.integers(0, 80),
    st.integers(0, 8),
    st.text(',;\t "\n#.-1e([])T:é\x00', max_size=4),
)
def test_damaged_files_are_read_or_refused(read, text, start, length, patch):
    with contextlib.suppress(InputError):
        (log,) = read(text[:start] + patch + text[start + length :]).logs
        assert np.all(np.diff(log.time) > 0)
        assert not np.isinf(log.values).any()
