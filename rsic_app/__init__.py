"""The Gradio app. Gradio reads these variables when it is imported."""

import os

os.environ.update(GRADIO_ANALYTICS_ENABLED="False", HF_HUB_DISABLE_TELEMETRY="1")
os.environ["GRADIO_ANALYTICS_CACHE_FREQUENCY"] = str(10**9)  # or each call sums up the last 10,000, for a closed page
