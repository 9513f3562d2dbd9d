import time


def nap(x):
    time.sleep(0.0001)
    return x
