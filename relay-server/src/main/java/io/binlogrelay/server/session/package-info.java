/** Session ids, and the fence that keeps one session live for each peer. The syncer and the dumps both use them. */
@NullMarked
package io.binlogrelay.server.session;

import org.jspecify.annotations.NullMarked;
