"""From flags to a host value for every binding."""
