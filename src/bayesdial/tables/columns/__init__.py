"""From text to typed values: numbers, dates, durations and angles."""
