
-- Catch-up: see docs/protocol.md. X is the master that sits out.

-- claim(since, client, ttl) asks other clients to leave X to this one for a while.
function ops.claim(at)
  if not sits_out_since(ARGV[at]) then
    return REFUSED
  end
  local claimant, now, ttl = call('HGET', state, 'claim'), microseconds(), ARGV[at + 2] * 1000
  if claimant and claimant ~= ARGV[at + 1] and math.abs(now - number_in('claimed')) < ttl then
    return REFUSED
  end
  call('HSET', state, 'claim', ARGV[at + 1], 'claimed', now)
  return OK
end

-- fence(X's since) changes a voter's mark, so that no vote from before now is
-- counted together with one from after. It answers as survey does.
function ops.fence(at)
  if since then
    return SITS_OUT
  elseif format ~= '2' or number_in('mature') > microseconds() then
    return REFUSED
  end
  local pair, fenced = ' ' .. ARGV[at] .. ' ', call('HGET', state, 'fenced') or ''
  if not find(fenced, pair, 1, true) then
    local admit, fences = string.match(mark, '^(.*):(%d+)$')
    local new_mark = (admit or mark) .. ':' .. (fences or 0) + 1
    call('HSET', state, 'mark', new_mark, 'fenced', pair .. string.sub(fenced, 1, 300))
    mark = new_mark
  end
  return ops.survey()
end

-- put(since, verdicts...) overwrites X's keys. A verdict is a key, the count of
-- its holders, and each one's value and TTL.
function ops.put(at, last)
  if not sits_out_since(ARGV[at]) then
    return REFUSED
  end
  at = at + 1
  while at <= last do
    local key, stop = ARGV[at], at + 1 + 2 * ARGV[at + 1]
    local old = redis.pcall('GET', key)
    if type(old) == 'string' and find(old, '^%x+:%d+:') or type(old) == 'table' and has_readers(key) then
      call('DEL', key)
    elseif old and stop > at + 1 then
      error({err = "has another program's key where a lock has to go"})
    end
    for i = at + 2, stop, 2 do
      write(key, ARGV[i], ARGV[i + 1])
      if ARGV[i + 1] * 0.9 > usual then -- a copy is a little longer than its lease
        note_ttl(ARGV[i + 1], key)
      end
      if ARGV[i + 1] * 0.9 > base then -- to which this client's Admit lowers `usual`
        redis.pcall('ZADD', prefix .. 'redfence:long', '0', key)
      end
    end
    at = stop + 1
  end
  return OK
end
