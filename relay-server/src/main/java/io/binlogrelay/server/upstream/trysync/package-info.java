/**
 * TrySync: where to resume after each connect, and the proof that the source continues the store from there.
 *
 * <p>{@code TrySync} decides, and returns a {@code DumpPlan}. {@code DumpPreparer} settles the store before that, and
 * turns the plan into a dump afterwards. {@code ProvingSink} checks the dump's start with a {@code ResumeProof} before it
 * lets the rest into the store. Where no stored bytes can be compared, a {@code GtidSurvey} comes first, and
 * for a source that has replaced its binlog a {@code TransactionComparison}. All of this runs on the syncer's writer thread.
 */
@NullMarked
package io.binlogrelay.server.upstream.trysync;

import org.jspecify.annotations.NullMarked;
