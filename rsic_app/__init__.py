"""The Gradio app. These settings take effect when Gradio is imported."""

import os
import sys
import warnings

from rsic_app.gradio_internals import WithoutStubWriting

os.environ.update(GRADIO_ANALYTICS_ENABLED="False", HF_HUB_DISABLE_TELEMETRY="1")
os.environ["GRADIO_ANALYTICS_CACHE_FREQUENCY"] = str(10**9)  # or each call sums up the last 10,000, for a closed page
warnings.filterwarnings("ignore", r"The `\w+` parameter is deprecated", module="gradio")  # FastAPI's word to Gradio
sys.meta_path.insert(0, WithoutStubWriting)
