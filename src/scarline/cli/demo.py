"""`scarline demo`."""

from pathlib import Path

from scarline.cli.burns import show_burns
from scarline.cli.console import OutFolder, console, show_page
from scarline.cli.forecast import show_outlook
from scarline.cli.susceptibility import show_susceptibility


def demo(out: OutFolder = Path("out/demo")) -> None:
    """Map a forecast, a scar and susceptibility from simulated data, to see what scarline makes."""
    from scarline.burns.demo import demo_burns
    from scarline.spread.demo import demo_outlook
    from scarline.susceptibility.demo import demo_susceptibility

    outlook = demo_outlook()
    outlook.save(out)
    show_outlook(outlook)
    show_page(out)
    console.print()
    show_burns(demo_burns().save(out / "burns"))
    show_page(out / "burns")
    console.print()
    show_susceptibility(demo_susceptibility().save(out / "susceptibility"))
    show_page(out / "susceptibility")
