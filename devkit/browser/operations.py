"""The daemon's operations for screenshots."""

from devkit.browser.options import ShotRequest
from devkit.browser.results import ShotResult
from devkit.ipc.operation import Operation

TAKE_SHOTS = Operation("take-shots", ShotRequest, ShotResult)
