from dataclasses import replace

import pytest
from explaining import PLANT, opened
from fixtures import tiny_checkpoint
from planted import Planted, three_tanks
from serving import running_app

from rsic_core import Captioner


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return tiny_checkpoint(tmp_path_factory.mktemp("page") / "tiny", settings=["epsilon=0.01"], ends=False)


@pytest.fixture(scope="session")
def direct(model):
    """What the app runs."""
    return replace(Captioner.load(model), detector=Planted(three_tanks))


@pytest.fixture(scope="session")
def app(tmp_path_factory, model, direct):
    with running_app(tmp_path_factory.mktemp("app"), "--model", model, prelude=PLANT) as running:
        yield running


@pytest.fixture
def page(app, new_page):
    return opened(new_page, app.url)
