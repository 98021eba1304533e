package io.binlogrelay.server.filter;

import io.binlogrelay.server.access.TableFilter;

/**
 * All that decides what is left of a file. Readers with equal ones get the same bytes.
 *
 * @param replica the reader is a MySQL replica, which needs {@link StandIn empty transactions} in a form of its own
 */
public record Audience(TableFilter filter, boolean replica) {}
