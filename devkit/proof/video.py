"""The video: each step's image with its caption.

It is built from the images and not recorded, because steps run too quickly to watch, and because the images
are redacted.
"""

import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from devkit.core import storage, subprocesses
from devkit.project import Project
from devkit.proof import rendering
from devkit.proof.proof_result import ProofResult

# Some distributions build ffmpeg without H.264.
_CODECS = {
    "proof.mp4": "-c:v libx264 -preset ultrafast -tune stillimage -crf 27 -movflags +faststart",
    "proof.webm": "-c:v libvpx -deadline realtime -b:v 1M",
}


def render_video(proof: ProofResult, directory: Path, project: Project) -> None:
    """Sets `proof.video`, or adds a note that says why there is none."""
    env = project.context.env
    if not (ffmpeg := shutil.which("ffmpeg", path=env.get("PATH", ""))):
        proof.notes.append("no video, because ffmpeg is not installed (apt install ffmpeg, or brew install ffmpeg)")
        return
    steps = [step for step in proof.steps if step.image]
    with (
        tempfile.TemporaryDirectory(prefix="devkit-video-") as frame_directory,
        storage.attribute_errors_to(Path(frame_directory)),
    ):

        def write_frame(index: int) -> None:
            step = steps[index]
            frame = rendering.render_video_frame(step, directory / str(step.image), f"{index + 1}/{len(proof.steps)}")
            frame.save(f"{frame_directory}/{index}.jpg", quality=90)

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(write_frame, range(len(steps))))
        shutil.copy(
            f"{frame_directory}/{len(steps) - 1}.jpg", f"{frame_directory}/{len(steps)}.jpg"
        )  # show the last frame twice
        for name, codec in _CODECS.items():
            options = f"-nostdin -v error -y -framerate 2/3 -i %d.jpg -r 2 {codec} -pix_fmt yuv420p".split()
            completed = subprocesses.run_command(
                [ffmpeg, *options, f"file:{name}"], Path(frame_directory), env, 60 + len(steps)
            )
            if completed.exit_code == 0:
                video = Path(frame_directory, name).read_bytes()
                break
    if completed.exit_code == 0:
        storage.write_atomically(directory / name, video, 0o666)
        proof.video = name
        return
    proof.notes.append(f"no video, because ffmpeg failed: {completed.stderr.strip()[-200:] or 'it gave no reason'}")
