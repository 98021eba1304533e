/**
 * Pass-through: runs on the source the SQL that {@code server.sql} has decided to forward. It is the only way from a
 * client to the source, and it bounds how many connections that takes.
 */
@NullMarked
package io.binlogrelay.server.proxy;

import org.jspecify.annotations.NullMarked;
