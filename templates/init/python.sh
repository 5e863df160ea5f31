# make_venv DIRECTORY makes a Python environment for devkit. A machine whose own Python is too old, as Debian 12's is,
# gets one from conda-forge, in the user's data directory.
make_venv() {
  local python own=${XDG_DATA_HOME:-$HOME/.local/share}/devkit/python-3.15
  local fits='import ensurepip, sys; sys.exit(sys.version_info < (3, 15))'
  for python in python3 python3.15 "$own/bin/python3"; do
    if "$python" -c "$fits" 2>/dev/null; then
      "$python" -m venv --clear "$1"
      return
    fi
  done
  echo "==> Installing Python 3.15 from conda-forge into $own"
  python3 -m venv --clear "$1"
  "$1/bin/python" -m pip install --quiet --disable-pip-version-check py-rattler
  rm -rf "$own"
  "$1/bin/python" - "$own" <<'PYTHON'
import asyncio, os, sys, rattler
async def main():
    records = await rattler.solve(["conda-forge"], ["python=3.15"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, sys.argv[1], show_progress=False)
asyncio.run(asyncio.wait_for(main(), 600))
os._exit(0)  # now and then the library's threads abort an older Python as it shuts down
PYTHON
  "$own/bin/python3" -m venv --clear "$1"
}
