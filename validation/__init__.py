"""Cases that set itemsense beside R, run live or against R's recorded answers."""
