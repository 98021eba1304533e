package io.binlogrelay.server.upstream.repair;

/** How well one attempt shows that the source cannot supply a file. */
enum Evidence {
    CERTAIN,
    /** It rests on bytes that the link may have changed. */
    MAY_BE_THE_LINK,
    /** The source cannot read the file. It may be gone, or the source may be short of something for now. */
    MAY_PASS
}
