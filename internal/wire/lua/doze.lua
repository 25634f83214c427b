
-- Waiters far back in a queue, and watchers, ask rarely. They doze: their client is
-- listed, and the queue starts with DOZING, so whoever frees or takes the name rouses them.

-- A waiter naps this long for each one before it, in case no word reaches it.
local NAP_STEP, FIRST_DOZER, LONGEST_NAP = 100, 4, 10000

-- enlist reports false if this master cannot see that the client listens.
local function enlist(ticket, name)
  local dozers, client = dozers_of(name), string.sub(ticket, -16)
  if call('ZADD', dozers, '0', client) == 1 then
    local heard = tell(client, '')
    if type(heard) ~= 'number' or heard == 0 then
      call('ZREM', dozers, client)
      return false
    end
    local other = call('TIME')[2] % call('ZCARD', dozers) -- keeps the list short
    for _, listed in ipairs(call('ZRANGE', dozers, other, other + 1)) do
      if listed ~= client and tell(listed, '') == 0 then
        call('ZREM', dozers, listed)
      end
    end
  end
  call('PEXPIRE', dozers, QUEUE_LIFE)
  call('ZADD', queue_of(name), '0', DOZING)
  call('PEXPIRE', queue_of(name), QUEUE_LIFE)
  return true
end

-- doze(ticket, gate, name) answers how long a waiter may nap, and the holder's time left.
function ops.doze(at)
  local ticket, gate, name = ARGV[at], ARGV[at + 1], ARGV[at + 2]
  local queue = gate ~= '' and gate or name
  local taken, left = true, LONGEST_NAP
  if gate == '' then
    taken, left = read(name, reads(ticket))
    left = left or call('PTTL', name)
  else
    head(gate) -- drops the dead, since only those in front notice a permit's expiry
  end
  local rank = call('ZRANK', queue_of(queue), ticket)
  if since or format ~= '2' or not rank or rank < FIRST_DOZER or not taken or left < 0 or not enlist(ticket, queue) then
    return REFUSED
  end
  local nap = math.min(rank * NAP_STEP, LONGEST_NAP)
  call('SET', life_of(ticket), '', 'PX', nap + TICKET_LIFE)
  return {NUMBERS, nap, left}
end

-- watch(ticket, holder, name) answers the same for a watcher, if the name still
-- has that holder, which may be '' for none.
function ops.watch(at)
  local holder, name = ARGV[at + 1], ARGV[at + 2]
  local value = redis.pcall('GET', name)
  if since or format ~= '2' or type(value) == 'table' or string.sub(value or '', 1, 32) ~= holder or not enlist(ARGV[at], name) then
    return REFUSED
  end
  return {NUMBERS, LONGEST_NAP, value and math.max(call('PTTL', name), 0) or LONGEST_NAP}
end
