"""The Gradio app. Gradio reads these variables when it is imported."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

# Uploads go to a folder that only this user can read and that ends with the process.
UPLOADS = Path(tempfile.mkdtemp(prefix="rsic-", dir=os.environ.get("RSIC_TEMP"))).resolve()
atexit.register(shutil.rmtree, UPLOADS, ignore_errors=True)
os.environ.update(GRADIO_TEMP_DIR=str(UPLOADS), GRADIO_ANALYTICS_ENABLED="False", HF_HUB_DISABLE_TELEMETRY="1")
os.environ["GRADIO_ANALYTICS_CACHE_FREQUENCY"] = str(10**9)  # or each call sums up the last 10,000, for a closed page
