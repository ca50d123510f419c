import numpy as np

from unmodeled._arm.cell import Switch
from unmodeled._arm.switches import Switchboard, SwitchState


def test_each_kind_of_switch_answers_two_long_presses_in_its_own_way():
    switches = [Switch(kind, (0, 0, 0), kind, 0.5) for kind in ("timer", "toggle", "latch")]
    board, seen = Switchboard(switches, 1, [SwitchState()] * 3), []
    for down in "0110110000":
        board.step(np.full((3, 1), down == "1"))
        seen.append(board.on[:, 0])
    rows = ["".join(str(int(on)) for on in row) for row in np.transpose(seen)]
    assert rows == ["0111111000", "0111000000", "0111111111"]
