"""The parts of the reports. Each gives blocks of a document."""
