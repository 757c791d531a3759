"""Finding time for meetings. Times of day are minutes since midnight."""
