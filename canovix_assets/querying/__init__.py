"""Questions to the published data, and what their answers may show. The API, the pages and other servers call this."""
