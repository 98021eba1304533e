package io.binlogrelay.storage.segment;

/** Where a segment's bytes are. The {@link #LOCAL} files are the newest, and no other kind lies between two of them. */
public enum Place {
    /** In its generation's folder. The archive may have it too. */
    LOCAL,
    /** On the disk, apart from the local files, until the archive has a sound copy. */
    ASIDE,
    /** Only in the archive. */
    ARCHIVE,
    /** A gap: it is no longer on the disk, and the archive is not known to have it. Such a file counts as damaged. */
    MISSING;

    public boolean isOnDisk() {
        return this == LOCAL || this == ASIDE;
    }
}
