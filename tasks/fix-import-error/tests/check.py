import hashlib
import subprocess
import sys
from pathlib import Path

failed = False


def expect(what, got, wanted):
    global failed
    if got != wanted:
        failed = True
        print(f"FAIL: {what}: expected {wanted!r:.300}, got {got!r:.300}")


def unchanged(path, digest):
    file = Path(path)
    expect(f"{path} is unchanged", file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest() == digest, True)


def run(*arguments):
    try:
        done = subprocess.run([sys.executable, *arguments], cwd="/app", capture_output=True, text=True, timeout=20)
    except subprocess.TimeoutExpired:
        sys.exit(f"FAIL: python3 {' '.join(arguments):.100} did not finish in 20 seconds")
    return (done.stdout if done.returncode == 0 else done.stderr[-300:]).strip()


unchanged("/app/report.py", "9f80747ef927187fe0e1bed232cefacf880108bc1bef943e46b13dde4fea61a4")
unchanged("/app/readings.csv", "c347a41c7ace299d0680c83cca186b6d3da68c2d8a74e8dab4f9c6c08854f494")

report = "ford 1.50\nmill 5.75\nweir 5.00"
saved = Path("/app/report.txt")
expect("/app/report.txt", saved.read_text(errors="replace").strip() if saved.is_file() else None, report)
expect("the output of report.py", run("/app/report.py", "/app/readings.csv"), report)
expect("the output of dashboard.py", run("/app/dashboard.py"), "above 5 m 50%")

sys.exit(failed)
