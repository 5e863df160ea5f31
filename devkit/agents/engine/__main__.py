import asyncio
import os
import sys

from devkit.agents.engine.worker import Worker
from devkit.core.errors import translate_error
from devkit.project import Checkout

# A thread that waits for the GIL during a transaction blocks every sender too.
sys.setswitchinterval(0.0005)
exit_code = 0
try:
    asyncio.run(Worker(Checkout.discover(sys.argv[1])).serve())
except Exception as exception:
    error = translate_error(exception)
    print(error, file=sys.stderr, flush=True)
    exit_code = error.exit_code
os._exit(exit_code)  # a plugin's thread may never end
