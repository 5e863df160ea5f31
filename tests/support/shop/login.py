import json
import os

print(json.dumps({"cookies": {"user": os.environ["DEVKIT_EMAIL"].partition("@")[0]}, "local_storage": {"token": "t"}}))
