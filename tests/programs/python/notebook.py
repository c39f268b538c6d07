"""Runs four cells in a real Jupyter kernel, through sockets in the working folder."""

from jupyter_client.manager import KernelManager

CELLS = [
    "import threading\nimport numpy as np\na = np.ones((8, 8))",
    "def step():\n    return a @ a",
    "step()\na @ a",
    "thread = threading.Thread(target=step)\nthread.start()\nthread.join()",
]

manager = KernelManager(transport="ipc", ip="kernel")
manager.start_kernel()
client = manager.client()
client.start_channels()
client.wait_for_ready()
for cell in CELLS:
    assert client.execute(cell, reply=True)["content"]["status"] == "ok"
client.stop_channels()
manager.shutdown_kernel()
