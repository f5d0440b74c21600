"""`scarline demo`."""

from pathlib import Path

from scarline.cli.burns import show_burns
from scarline.cli.console import OutFolder, console, show_page
from scarline.cli.forecast import show_outlook


def demo(out: OutFolder = Path("out/demo")) -> None:
    """Forecast a simulated fire and map a simulated scar, to see what scarline makes."""
    from scarline.burns.demo import demo_burns
    from scarline.spread.demo import demo_outlook

    outlook = demo_outlook()
    outlook.save(out)
    show_outlook(outlook)
    show_page(out)
    console.print()
    show_burns(demo_burns().save(out / "burns"))
    show_page(out / "burns")
