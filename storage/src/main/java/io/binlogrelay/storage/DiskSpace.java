package io.binlogrelay.storage;

import io.binlogrelay.storage.segment.StoreView;

/**
 * The store and its disk at an instant when no purge is under way.
 *
 * @param freeBytes as the file system reports it, plus what repairs have taken for the time being
 * @param undeletedBytes of files that have left the view, and could not be deleted yet
 * @param deletedBytes of all files that this process has deleted
 * @param storedBytes of the view's local files
 * @param writtenBytes of those files and of all that this process has purged, so only new binlog makes it rise
 */
public record DiskSpace(
        StoreView view, long freeBytes, long undeletedBytes, long deletedBytes, long storedBytes, long writtenBytes) {}
