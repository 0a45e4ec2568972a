"""Networks from fields to fields. Arrays have the runs first and the channels last."""

from emulax.nn.operators.afno import AFNO
from emulax.nn.operators.base import AbstractOperator
from emulax.nn.operators.convolutional import DenseED, UNet
from emulax.nn.operators.deeponet import DeepONet, PODDeepONet
from emulax.nn.operators.fno import FNO
from emulax.nn.operators.kno import KNO, MeshKNO

__all__ = [
    "AFNO",
    "FNO",
    "KNO",
    "AbstractOperator",
    "DeepONet",
    "DenseED",
    "MeshKNO",
    "PODDeepONet",
    "UNet",
]
