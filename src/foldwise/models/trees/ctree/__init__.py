"""Conditional inference trees (Hothorn, Hornik and Zeileis, 2006), with the defaults of partykit."""
