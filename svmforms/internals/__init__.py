"""Every use of a name that another library does not document, one module for each library."""
