"""Who a face is: templates, matching, calibrated thresholds and votes along a track."""
