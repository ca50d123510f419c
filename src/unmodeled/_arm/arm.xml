<!-- A 7-joint arm with the Franka Emika Panda's published offsets, joint ranges and torque limits.
     With every joint at zero, each link's frame is aligned with the base's. -->
<mujoco>
  <default>
    <default class="arm">
      <joint armature="0.15"/>
      <geom type="capsule" material="arm_shell" contype="0" conaffinity="0" mass="0" group="1"/>
      <!-- The filter turns twelve commands a second into smooth motion. -->
      <position timeconst="0.05" inheritrange="1"/>
      <default class="arm_solid">
        <geom contype="2" priority="1" friction="0.5" solref="0.01 1"/>
      </default>
      <default class="arm_trim">
        <geom type="cylinder" material="arm_trim"/>
      </default>
      <default class="arm_finger">
        <joint type="slide" range="0 0.04" armature="0.3"/>
        <geom type="box" material="arm_trim" contype="2" priority="1" friction="1.5"
              solref="0.01 1"/>
        <position timeconst="0.02" kp="3000" kv="70" forcerange="-70 70"/>
      </default>
    </default>
  </default>
  <asset>
    <material name="arm_shell" rgba="0.95 0.95 0.96 1" specular="0.4" shininess="0.6"/>
    <material name="arm_trim" rgba="0.13 0.14 0.16 1" specular="0.3"/>
  </asset>
  <worldbody>
    <body name="arm_base" childclass="arm">
      <geom class="arm_trim" fromto="0 0 0 0 0 0.016" size="0.098"/>
      <geom type="cylinder" fromto="0 0 0.016 0 0 0.135" size="0.072"/>
      <geom type="box" pos="-0.07 0 0.045" size="0.07 0.06 0.045"/>
      <geom class="arm_trim" fromto="0 0 0.135 0 0 0.145" size="0.064"/>
      <body name="arm_link1" pos="0 0 0.333" gravcomp="1">
        <inertial pos="0 0 -0.05" mass="4.97" diaginertia="0.04 0.04 0.01"/>
        <joint name="arm_joint1" axis="0 0 1" range="-2.8973 2.8973"/>
        <geom fromto="0 0 -0.17 0 -0.045 -0.02" size="0.06"/>
        <geom fromto="0 -0.06 0 0 -0.01 0" size="0.063"/>
        <body name="arm_link2" gravcomp="1">
          <inertial pos="0 0.02 0.04" mass="0.65" diaginertia="0.025 0.025 0.008"/>
          <joint name="arm_joint2" axis="0 1 0" range="-1.7628 1.7628"/>
          <geom class="arm_trim" fromto="0 -0.005 0 0 0.005 0" size="0.065"/>
          <geom fromto="0 0.06 0 0 0.01 0" size="0.063"/>
          <geom fromto="0 0.045 0.02 0 0 0.17" size="0.058"/>
          <body name="arm_link3" pos="0 0 0.316" gravcomp="1">
            <inertial pos="0.03 0.03 -0.06" mass="3.23" diaginertia="0.037 0.036 0.011"/>
            <joint name="arm_joint3" axis="0 0 1" range="-2.8973 2.8973"/>
            <geom class="arm_trim" fromto="0 0 -0.142 0 0 -0.132" size="0.06"/>
            <geom fromto="0 0 -0.115 0.075 0.04 -0.01" size="0.055"/>
            <geom fromto="0.0825 0.055 0 0.0825 0.01 0" size="0.056"/>
            <body name="arm_link4" pos="0.0825 0 0" gravcomp="1">
              <inertial pos="-0.05 -0.03 0.1" mass="3.59" diaginertia="0.026 0.028 0.02"/>
              <joint name="arm_joint4" axis="0 -1 0" range="-3.0718 -0.0698"/>
              <geom class="arm_trim" fromto="0 -0.005 0 0 0.005 0" size="0.058"/>
              <geom fromto="0 -0.055 0 0 -0.01 0" size="0.056"/>
              <geom fromto="-0.008 -0.04 0.01 -0.0825 0 0.115" size="0.054"/>
              <body name="arm_link5" pos="-0.0825 0 0.384" gravcomp="1">
                <inertial pos="0 0.04 -0.1" mass="1.23" diaginertia="0.036 0.029 0.009"/>
                <joint name="arm_joint5" axis="0 0 1" range="-2.8973 2.8973"/>
                <geom class="arm_trim" fromto="0 0 -0.262 0 0 -0.252" size="0.056"/>
                <geom fromto="0 0 -0.24 0 0.01 -0.2" size="0.052"/>
                <geom class="arm_solid" fromto="0 0.015 -0.2 0 0.06 -0.01" size="0.04"/>
                <geom fromto="0 0.055 0 0 0.03 0" size="0.048"/>
                <body name="arm_link6" gravcomp="1">
                  <inertial pos="0.06 0.01 -0.01" mass="1.67" diaginertia="0.002 0.005 0.004"/>
                  <joint name="arm_joint6" axis="0 -1 0" range="-0.0175 3.7525"/>
                  <geom class="arm_trim" fromto="0 0.012 0 0 0.022 0" size="0.05"/>
                  <geom fromto="0 -0.005 0 0.085 0 0" size="0.046"/>
                  <geom class="arm_solid" fromto="0.088 0 0.015 0.088 0 -0.05" size="0.045"/>
                  <body name="arm_hand" pos="0.088 0 -0.107" quat="0.9238795325 0 0 0.3826834324"
                        gravcomp="1">
                    <inertial pos="0 0 0" mass="1.47" diaginertia="0.008 0.006 0.005"/>
                    <joint name="arm_joint7" axis="0 0 -1" range="-2.8973 2.8973"/>
                    <geom class="arm_trim" fromto="0 0 0.045 0 0 0.035" size="0.047"/>
                    <geom type="cylinder" fromto="0 0 0.035 0 0 -0.01" size="0.042"/>
                    <geom fromto="0 -0.076 -0.026 0 0.076 -0.026" size="0.026"/>
                    <geom class="arm_solid" type="box" pos="0 0 -0.046" size="0.022 0.096 0.02"/>
                    <site name="arm_tip" pos="0 0 -0.1034" size="0.003" group="4"/>
                    <body name="arm_left" pos="0 0 -0.0584" gravcomp="1">
                      <inertial pos="0 0.006 -0.02" mass="0.015" diaginertia="3e-6 3e-6 1e-6"/>
                      <joint name="arm_finger1" class="arm_finger" axis="0 1 0"/>
                      <geom class="arm_finger" pos="0 0.006 -0.027" size="0.01 0.006 0.027"/>
                    </body>
                    <body name="arm_right" pos="0 0 -0.0584" gravcomp="1">
                      <inertial pos="0 -0.006 -0.02" mass="0.015" diaginertia="3e-6 3e-6 1e-6"/>
                      <joint name="arm_finger2" class="arm_finger" axis="0 -1 0"/>
                      <geom class="arm_finger" pos="0 -0.006 -0.027" size="0.01 0.006 0.027"/>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position name="arm_servo1" class="arm" joint="arm_joint1" kp="5000" kv="220" forcerange="-87 87"/>
    <position name="arm_servo2" class="arm" joint="arm_joint2" kp="5000" kv="220" forcerange="-87 87"/>
    <position name="arm_servo3" class="arm" joint="arm_joint3" kp="5000" kv="220" forcerange="-87 87"/>
    <position name="arm_servo4" class="arm" joint="arm_joint4" kp="3500" kv="154" forcerange="-87 87"/>
    <position name="arm_servo5" class="arm" joint="arm_joint5" kp="700" kv="31" forcerange="-12 12"/>
    <position name="arm_servo6" class="arm" joint="arm_joint6" kp="700" kv="31" forcerange="-12 12"/>
    <position name="arm_servo7" class="arm" joint="arm_joint7" kp="400" kv="18" forcerange="-12 12"/>
    <position name="arm_grip1" class="arm_finger" joint="arm_finger1"/>
    <position name="arm_grip2" class="arm_finger" joint="arm_finger2"/>
  </actuator>
  <sensor>
    <contact name="arm_left_touch" body1="arm_left"/>
    <contact name="arm_right_touch" body1="arm_right"/>
  </sensor>
</mujoco>
