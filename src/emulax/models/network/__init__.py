"""Deep ensembles (Lakshminarayanan, Pritzel and Blundell 2017)."""

from emulax.models.network.ensemble import Ensemble, gaussian_loss

__all__ = ["Ensemble", "gaussian_loss"]
