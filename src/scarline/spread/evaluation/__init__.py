"""Score spread models beside persistence and a blur."""
