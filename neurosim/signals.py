"""Handlers for termination signals."""

import signal


def install_signal_handlers() -> None:
    """Raise KeyboardInterrupt on SIGTERM and SIGHUP, so that cleanup code runs."""
    for name in ("SIGTERM", "SIGHUP"):
        signal_number = getattr(signal, name, None)  # Windows has no SIGHUP
        # Under nohup, SIGHUP is SIG_IGN.
        if signal_number and signal.getsignal(signal_number) == signal.SIG_DFL:
            signal.signal(signal_number, signal.default_int_handler)
