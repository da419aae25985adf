import numpy as np
from scipy.special import expit


def fit(x, y, mass, mean, precision):
    x=x.astype(float); w=mean.copy()
    for _ in range(10):
        p=expit(x@w); st=np.linalg.solve((x.T*(mass*p*(1-p)))@x+np.diag(precision),x.T@(mass*(y-p))-precision*(w-mean)); w+=st/max(1,np.abs(st).max())
    return w
