"""A scorer that repeats the reference, and misbehaves on a clip whose name says how. It logs each request."""

import json
import os
import signal
import sys
import time
from pathlib import Path

log = Path(sys.argv[1])
for line in sys.stdin:
    request = json.loads(line)
    name = request["id"].split(".")[0]
    with log.open("a") as file:
        print(
            json.dumps({**request, "pid": os.getpid(), "files": len(os.listdir(Path(request["path"]).parent))}),
            file=file,
        )
    if not log.with_suffix(".mended").exists():
        print(f"working on {name}", file=sys.stderr, flush=True)
        if name == "dies":
            os.kill(os.getpid(), signal.SIGKILL)
        if name in ("hangs", "waits"):
            time.sleep(100)
        if name == "floods":
            while True:
                sys.stdout.write("x" * 65536)
        wrong = {
            "rubbish": "\x1b[31mnot JSON",
            "mistakes": '{"id": "other", "text": ""}',
            "omits": json.dumps({"id": request["id"]}),
        }
        if name in wrong:
            print(wrong[name], flush=True)
            continue
    print(json.dumps({"id": request["id"], "text": request["reference"], "confidence": 0.5}), flush=True)
