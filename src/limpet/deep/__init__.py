"""All that needs PyTorch. Nothing outside this folder imports it until a deep tracker is asked for."""

from limpet.core.extras import require_deep

require_deep()
