"""What the jobs share: how a tool is declared, run and written out."""
