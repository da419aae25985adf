import pytest

from gibcore.errors import GibError
from gibcore.models.registry import METHODS, settings_for


@pytest.mark.parametrize("method", METHODS)
def test_no_whole_number_setting_can_overflow(method):
    fields = METHODS[method].settings.model_fields
    names = [name for name, field in fields.items() if field.annotation is int]
    assert names
    for name in names:
        with pytest.raises(GibError, match=name):
            settings_for(method, "default", {name: 2**31})
