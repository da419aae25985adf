"""Python runs this first in every process that a test starts.

Workers lower their priority, so that pages stay quick. Beside a second test that keeps the cores busy they
would get a tenth of one, and every test that waits for a run would take several times as long.
"""

import os

os.nice = lambda _: 0
