"""The daemon operations of browser sessions."""

from devkit.automation.step_messages import SignIn, StepReply, StepRequest
from devkit.ipc.operation import Operation

RUN_STEP = Operation("run-step", StepRequest, StepReply)
SIGN_IN = Operation("sign-in", SignIn, SignIn)
