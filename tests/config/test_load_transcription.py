from functools import partial

import pytest

from claw.app.run import agents_environ
from claw.core.errors import ConfigError
from claw.service.systemd import carried_variables, needed_by_agents
from tests.config.rig import load_file

SERVICE = {"baseUrl": "http://127.0.0.1:9/v1", "model": "whisper-1"}


@pytest.fixture
def load(tmp_path):
    return partial(load_file, tmp_path / "claw.json")


def test_a_service_takes_its_key_from_a_variable(load):
    pasted = {"base_url": "http://127.0.0.1:9/v1/audio/transcriptions/", "model": "m", "apiKeyEnv": "KEY"}
    service = load({"transcription": pasted}, KEY="secret").transcription
    assert (service.base_url, service.model, service.api_key) == ("http://127.0.0.1:9/v1", "m", "secret")
    assert "secret" not in repr(service)


def test_the_keys_variable_reaches_a_systemd_unit_but_no_agent(load, monkeypatch):
    environ = {"EARS": "a", "BRAIN": "b", "HF_ENDPOINT": "http://127.0.0.1:9"}
    document = {
        "transcription": SERVICE | {"apiKeyEnv": "EARS"},
        "assistant": SERVICE | {"apiKeyEnv": "BRAIN"},
    }
    settings = load(document, **environ)
    assert carried_variables(environ, needed_by_agents(settings, environ)) == environ
    for name, value in environ.items():
        monkeypatch.setenv(name, value)
    assert agents_environ(settings, "mark").keys() & environ == {"HF_ENDPOINT"}


@pytest.mark.parametrize(
    ("section", "model"),
    [
        ({}, "openai/whisper-small"),
        ({"model": "Medium"}, "openai/whisper-medium"),
        ({"model": "whisper-large-v3-turbo"}, "openai/whisper-large-v3-turbo"),
        ({"model": "Owner/my-whisper.v2"}, "Owner/my-whisper.v2"),
        ({"folder": "/"}, "/"),
    ],
)
def test_the_local_model_is_a_size_an_id_or_a_folder(load, section, model):
    assert load({"transcription": section}).transcription.local_model == model


@pytest.mark.parametrize(
    ("section", "named"),
    [
        ("small", "transcription"),
        ({"baseUrl": SERVICE["baseUrl"]}, "transcription.model"),
        (SERVICE | {"baseUrl": "http://example.com/v1"}, "transcription.baseUrl"),
        (SERVICE | {"apiKeyEnv": "UNSET"}, "transcription.apiKeyEnv"),
        (SERVICE | {"apiKeyEnv": "KEY", "apiKey": "k"}, "transcription.apiKey"),
        (SERVICE | {"folder": "/"}, "transcription.folder"),
        ({"model": "whisper-1", "apiKey": "k"}, "transcription.baseUrl"),
        ({"model": "whisper-1"}, "transcription.model"),
        ({"model": "../.."}, "transcription.model"),
        ({"model": "/models/small"}, "transcription.model"),
        ({"model": "small", "folder": "/"}, "transcription.folder"),
        ({"folder": "/no/such/folder"}, "transcription.folder"),
    ],
)
def test_a_wrong_value_is_named(load, section, named):
    with pytest.raises(ConfigError, match=rf"^{named} \(in ") as caught:
        load({"transcription": section}, KEY="k")
    assert len(caught.value.problems) == 1
