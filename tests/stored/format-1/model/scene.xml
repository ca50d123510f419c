<mujoco model="ferry">
  <option timestep="0.01"/>
  <worldbody>
    <body name="ferry">
      <joint name="canal" type="slide" axis="1 0 0"/>
      <geom name="hull" type="box" size="0.2 0.08 0.04" mass="2"/>
    </body>
  </worldbody>
  <actuator>
    <motor name="thrust" joint="canal" ctrlrange="-2 2"/>
  </actuator>
</mujoco>
