"""Write a controller as C source code."""
