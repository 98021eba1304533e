/**
 * What the data folder remembers of the archive, so that a start needs no request: the records of this relay's files, and
 * its history. Both can be had from the bucket again. Start at {@link io.binlogrelay.server.archive.ledger.LocalLedger}.
 */
@NullMarked
package io.binlogrelay.server.archive.ledger;

import org.jspecify.annotations.NullMarked;
