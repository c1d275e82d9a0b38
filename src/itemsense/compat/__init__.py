"""R's function names, arguments and return fields on the native code."""
