
-- The closer look: a master that may have forgotten its votes sits out.
if not (same or stateless) then
  -- A client acts, or only looks, or helps a group that it knows.
  local role, known_format, known_ttl, nonce = string.match(ARGV[4], '^.(.)(.) (%d+) %d+ (%x+)')
  local more = call('HMGET', state, 'run_id', 'id', 'epoch', 'was', 'demotions', 'evicted')
  local run_id, trust_id, epoch = more[1], more[2], more[3]
  local now = false
  local function clock()
    if not now then
      local t = call('TIME')
      now = t[1] * 1000000 + t[2]
    end
    return now
  end

  -- Looking must not depend on the looker's options.
  local trusting = offered_id ~= ''
  if role ~= 'a' and group_size ~= '0' and not run_id ~= not trust_id then
    trusting = trust_id
  end

  local forgot, start, identity
  if trusting then
    id, forgot = trust_id or offered_id, not format
    identity = {'id', id}
  else
    local info = redis.pcall('INFO')
    if type(info) ~= 'string' then
      return redis.error_reply('NOINFO')
    end
    local function fact(name)
      local _, at = find(info, '\n' .. name .. ':', 1, true)
      return at and string.match(info, '^[^\r]*', at + 1)
    end
    id = fact('run_id')
    if not id then
      return redis.error_reply('NORUNID')
    elseif fact('role') == 'slave' then
      return redis.error_reply('READONLY this server is a replica')
    elseif id ~= run_id and find(info, '_mode:cluster', 1, true) and not find(prefix, '{.+}') then
      return redis.error_reply('CROSSSLOT')
    end

    local evicted, seen = fact('evicted_keys') or '0', id .. (fact('master_replid') or '')
    evicts = ' 0 '
    if (fact('maxmemory') or '0') ~= '0' and fact('maxmemory_policy') ~= 'noeviction' then
      evicts, seen = ' 1 ', seen .. '!' .. evicted
    end
    local demotions, was_replica = more[5] or '0', false
    if not stored[8] or string.sub(stored[8], 1, 80) ~= string.sub(seen, 1, 80) then
      -- A backup changes the replication id too. A promotion leaves the old one
      -- behind for a while, and the command that did it is counted for good.
      local counts, before = redis.pcall('INFO', 'commandstats'), id == run_id and demotions
      counts = type(counts) == 'string' and counts or ''
      demotions = (string.match(counts, 'cmdstat_replicaof:calls=(%d+)') or 0) + (string.match(counts, 'cmdstat_slaveof:calls=(%d+)') or 0) .. ''
      was_replica = find(fact('master_replid2') or '', '[^0]') or demotions ~= '0' and demotions ~= before
    end
    local has_evicted = evicted ~= '0' and (evicted ~= more[6] or id ~= run_id)
    if id == run_id then -- release 1 records no replication id
      forgot = has_evicted or was_replica and stored[8] and find(stored[8], id, 1, true) == 1
    else
      forgot = true
      -- With its state, and no way to have lost more since, it forgot when it started.
      if run_id and not trust_id and sound and not has_evicted and not was_replica then
        start = clock() - math.max(0, (fact('uptime_in_seconds') or 0) - 1) * 1000000
      end
    end
    identity = {'run_id', id, 'seen', seen, 'demotions', demotions, 'evicted', evicted}
    same = seen == stored[8] and evicted == more[6]
  end

  -- sit_out begins a new sit-out. Its name never repeats, even after a clock step.
  function sit_out(at)
    format, mark, epoch, age = format or '1', false, nonce .. string.sub(id, 1, 6), clock() - at
    call('HSET', state, 'format', format, 'since', at, 'epoch', epoch, 'longest', longest, unpack(identity))
    call('HDEL', state, 'mark', 'claim', longest == 0 and 'longest' or 'fenced')
    since = string.format('%.0f-', at) .. epoch
  end

  if not (longest and longest >= 0 and longest < 1e12) then
    longest, usual, forgot = 1, 1, true -- it may have granted
  end
  if not (floor and floor >= 0 and floor % 1 == 0) then
    floor = 0
  end
  local began = since and tonumber(since)
  forgot = forgot or not (since or sound) or since and not (began and began > 0 and began <= clock())
  member = format and (size or more[4] == group_size)
  local writes = role == 'a' or role == 'h' and (trusting or not trust_id)

  if (forgot or since and not epoch) and writes then -- release 1 gives a sit-out no epoch
    sit_out(forgot and (start or clock()) or began)
  elseif forgot or since then
    age = clock() - (forgot and (start or clock()) or began)
    mark, since = false, not forgot and epoch and since .. '-' .. epoch or '?'
  end
  if not forgot and role == 'a' and not (same or trusting and trust_id) then
    redis.pcall('HSET', state, unpack(identity))
  end

  -- A client that has known the group leaves word, so that no newcomer takes it for new.
  known_ttl = tonumber(known_ttl)
  if since and writes and known_ttl > 0 and (known_ttl > longest or known_format > format or not member) then
    longest, format, member = math.max(longest, known_ttl), known_format > format and known_format or format, true
    usual = math.max(usual, known_ttl)
    call('HSET', state, 'longest', longest, 'usual', usual, 'format', format, 'was', group_size)
  end
end
